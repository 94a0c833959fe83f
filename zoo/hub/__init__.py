"""Models on the Hugging Face Hub. Only an `hf://` address leads here, and only then is the Hub's client imported."""

from zoo.hub.fetching import fetch
from zoo.hub.repository import is_address

__all__ = ["fetch", "is_address"]
