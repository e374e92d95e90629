"""Likely drivers and a likely running condition, from signals' names and how their levels move together.

Both can hide a fault: a driver is never blamed, and a stopped machine is not judged. So in doubt nothing is suggested.
"""
