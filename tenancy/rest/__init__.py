"""The base classes and conventions that every REST route shares."""
