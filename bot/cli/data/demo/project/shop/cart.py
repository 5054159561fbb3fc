from dataclasses import dataclass
from decimal import Decimal

from shop.money import to_cents


@dataclass(frozen=True)
class Line:
    name: str
    price: Decimal
    quantity: Decimal


def total(lines):
    """What the customer pays."""
    return sum((to_cents(line.price * line.quantity) for line in lines), Decimal("0.00"))
