"""Mistakes that a user can mend. The command line prints each as one line."""


class NmtError(Exception):
    """Base of every error whose message is written for the user."""


class ConfigError(NmtError):
    """A setting is unknown or out of range."""


class CorpusError(NmtError):
    """A corpus or other text file cannot be read as it is."""


class ModelError(NmtError):
    """A model, bundle or prepared folder is missing, damaged or in use."""


class TrainingError(NmtError):
    """A run cannot start or go on."""


class ServerError(NmtError):
    """A translation server cannot be started or reached, or refused a request."""
