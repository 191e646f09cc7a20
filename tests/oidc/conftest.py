import pytest

from tests.support.apps import Product


@pytest.fixture
def product(cast):
    return Product()


@pytest.fixture
def tokens(cast, product):
    """Of Ada, who owns Acme."""
    return product.sign_in(cast.ada)
