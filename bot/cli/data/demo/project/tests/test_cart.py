import unittest
from decimal import Decimal

from shop.cart import Line, total


class CartTest(unittest.TestCase):
    def test_an_empty_cart_is_free(self):
        self.assertEqual(total([]), Decimal("0.00"))

    def test_lines_are_added_up(self):
        lines = [Line("tea", Decimal("2.50"), Decimal(2)), Line("jam", Decimal("3.20"), Decimal(1))]
        self.assertEqual(total(lines), Decimal("8.20"))
