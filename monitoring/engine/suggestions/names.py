"""What the words in a signal's name say that it measures."""

import re


def any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b({words})\b")


WEATHER = any_of(
    r"t?amb|ambient\w*|outdoor\w*|outside ?(air|temp\w*|humidity)|oat|weather|wind ?(speed|spd)|irradia\w+|insolation"
    r"|solar radiation|ghi|barometric|atmospheric|rainfall|precipitation|(wet|dry) ?bulb"
    r"|(aussen|umgebungs)(temp|luft)\w*|windgeschwindigkeit"
)
COMMAND = any_of(r"(?<!oxygen )demand|set ?(point|pt)|soll(wert)?")
INPUT = any_of(
    r"load|throughput|production|feed ?rate|occupancy|humidity|sp|sea ?water temp\w*|(inlet|intake) (\w+ )?temp\w*"
)
SYMPTOM = any_of(
    r"vib\w*|accel\w*|bearings?|brg|windings?|stator|oil|lube|exhaust|discharge|outlet|leak\w*|alarm|fault|trip"
    r"|err(or)?|dev(iation)?|diff\w*|delta|rise|over|above|minus|actual|feedback|pv"
)
DRIVE = any_of(r"run|running|on|status|speed|rpm|current|amps?|power|kw|mw|load|drehzahl|strom|leistung")
OUTPUT = any_of(r"flow\w*|press\w*|temp\w*|level|valve|[fptl]i?t?")  # at zero while the drive runs, it is a fault


def words_in(name: str) -> str:
    """“TT101.AmbientTemp” as “tt ambient temp”."""
    return " ".join(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))
