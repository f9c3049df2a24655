"""Structures: standardisation, identity, amine classes and filters."""
