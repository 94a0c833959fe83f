"""The networks that the papers' proofs write down, as float64 Keras models of our layers. Nothing is trained."""

from zoo.constructions.checking import Construction
from zoo.constructions.products import monomial_network, product_network
from zoo.constructions.taylor import taylor_network
from zoo.constructions.toeplitz import dense_to_toeplitz, free_parameters

__all__ = [
    "Construction",
    "dense_to_toeplitz",
    "free_parameters",
    "monomial_network",
    "product_network",
    "taylor_network",
]
