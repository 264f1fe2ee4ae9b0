"""Turns spec/ into the wrappers of sdcz: parsers build one model, and emitters print it. Needed only to build."""
