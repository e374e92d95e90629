import pytest

from review.capacity import in_words
from sentinel.pages.fields import CapacityField


@pytest.mark.parametrize("words", ["2 a day", "1.5 a day", "3 a week", "1.25 a week", "2 a month", "5 a year"])
def test_a_capacity_is_shown_back_as_it_was_given(words):
    assert in_words(CapacityField().clean(words)) == words
