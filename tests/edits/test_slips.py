import pytest

from tests.edits.replies import CART, FIX, FIXED, diff, run

AROUND = "prepare_everything(order)\n{}\nlog(order)\nsend_the_invoice(order)\nclose(order)\n"


def landed(real, shown):
    hunk = "".join(f" {line}\n" for line in AROUND.format(shown).splitlines())
    hunk = hunk.replace(" close(order)", "+added(tax)\n close(order)")
    return run(diff(hunk), {"cart.py": AROUND.format(real)}).statuses == ["placed"]


@pytest.mark.parametrize(
    ("real", "shown"),
    [
        ("value = charge(lines, customer)", "value = charge(lines, customer, tax)"),
        ("value = subtotal + shipping_cost", "value = subtotal - shipping_cost"),
        ("if number_of_items < the_limit:", "if number_of_items <= the_limit:"),
        ("value = min(first_price, second)", "value = max(first_price, second)"),
        ("name = customer.name.strip()", "name = customer.name.rstrip()"),
        ("value = total_price_of(orders)", "value = total_price_of(order)"),
        ("value = total_price_of(taxi)", "value = total_price_of(tax)"),
        ('"the_last_key": "value"', '"the_last_key": "value",'),
        ("def total(item, currency):", "def total(items, currency):"),
        ("timeout_in_seconds = 100", "timeout_in_seconds = 1000"),
        ("value = fetch_user(key)", "value = fetch_users(key)"),
        ("value = json.loads(source)", "value = json.load(source)"),
        ("user = load_from(source)", "users = load_from(source)"),
        ('value = fetch("/api/users")', 'value = fetch("/api/user")'),
        ("value = connection.close", "value = connection.closed"),
    ],
)
def test_a_changed_name_operator_or_parameter_is_no_slip(real, shown):
    assert not landed(real, shown)


@pytest.mark.parametrize(
    ("real", "shown"),
    [
        ("value = charge(customer)", "value = charge(custmer)"),
        ("value = charge('all')", 'value = charge("all")'),
        ("value = charge(customer)  # In cents.", "value = charge(customer)"),
        ("value = charge(customer)", "value = charge(customer)  # Charge them."),
        ("# Charge the customer now.", "# Now charge the customer."),
    ],
)
def test_a_typing_mistake_or_another_comment_is_a_slip(real, shown):
    assert landed(real, shown)


@pytest.mark.parametrize(("real", "shown"), [(";", ""), ("", ";"), ("; # All.", "")])
@pytest.mark.parametrize("between", ["", "+\n+# Only these.\n"])
def test_a_semicolon_is_no_slip_directly_above_a_change(real, shown, between):
    line = "value = select(everything)"
    hunk = f" prepare_everything(order)\n {line}{shown}\n{between}+    .where(paid);\n log(order)\n"
    assert run(diff(hunk), {"cart.py": AROUND.format(line + real)}).statuses == ["rejected"]
    assert landed(line + real, line + shown)


def test_invented_comments_around_a_unique_place_are_ignored():
    hunk = f"     # Add them up.\n{FIX}     # That is the total.\n"
    assert run(diff(hunk)).files == {"cart.py": FIXED}
    assert not run(diff(hunk), {"cart.py": CART + CART}).files


@pytest.mark.parametrize(
    "opener",
    ["CREATE TABLE {} (", "case {}:", "for {} in everything:", "@route({})\ndef show():"],
)
def test_the_line_that_opens_the_changed_block_has_no_slips(opener):
    body = "    prepare_everything(now)\n    send_the_invoice(now)\n"
    shown = "".join(f" {line}\n" for line in f"{opener.format('users')}\n{body}".splitlines())
    outcome = run(
        diff(f"{shown}+    close(now)\n"), {"cart.py": f"{opener.format('user')}\n{body}"}
    )
    assert outcome.statuses == ["rejected"]


def test_a_hunk_with_a_slip_is_not_left_to_the_look_alike_by_an_earlier_hunk():
    body = "    rows = fetch(query)\n    # Sort the rows.\n    rows.sort()\n    return rows\n"
    text = f"def users():\n{body}\n\ndef teams():\n{body}"
    first = " def users():\n-    rows = fetch(query)\n+    rows = list(CACHE.values())\n"
    second = "     rows = fetch(query)\n     # Sort rows.\n-    rows.sort()\n+    rows.reverse()\n"
    outcome = run(diff(first, second), {"cart.py": text})
    assert outcome.statuses == ["placed", "rejected"]
    assert outcome.files == {"cart.py": text.replace("fetch(query)", "list(CACHE.values())", 1)}
