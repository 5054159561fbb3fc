from tests.shop import FIX, FIXED, change

ROLES = {"review": {"max_tokens": 900}}
DOCUMENT = change("README.md", "Adds up a cart.", "Adds up a cart, rounding once.")


def test_a_reviewer_reads_the_diff_with_its_own_token_limit(solve):
    run, model = solve(FIX, "No objections.", roles=ROLES)

    assert (run.outcome, run.objections) == ("passed", [])
    assert f"+{FIXED}" in model.heard(1)
    assert model.requests[1].max_tokens == 900


def test_objections_get_one_repair_round_and_the_rest_are_kept(solve):
    run, model = solve(FIX, "- Not documented.\n- Floats.", DOCUMENT, "- Floats.", roles=ROLES)

    assert [call.role for call in run.calls] == ["edit", "review", "repair", "review"]
    assert "Not documented." in model.heard(2)
    assert run.objections == ["Floats."]
    assert b"rounding once" in run.patch


def test_a_repair_for_the_reviewer_may_not_break_the_tests(solve):
    run, _ = solve(FIX, "- Simplify.", change("cart.py", FIXED, "    return 0"), roles=ROLES)

    assert (run.outcome, run.objections) == ("passed", ["Simplify."])
    assert f"+{FIXED}".encode() in run.patch


def test_a_callers_step_objects_like_a_reviewer(solve):
    def documented(run):
        return [] if b"README.md" in run.patch else ["Update the README."]

    run, model = solve(FIX, DOCUMENT, steps=[documented])

    assert "Update the README." in model.heard(1)
    assert (run.outcome, run.objections) == ("passed", [])
