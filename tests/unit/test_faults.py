import pytest

from agents.faults import back_off, classify, usage_pause


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        (("rate_limit", 429, "api_error"), "busy"),
        (("server_error", 529, "api_error"), "busy"),
        (("server_error", 500, "api_error"), "outage"),
        (("unknown", 422, "api_error", "API Error: 422 Budget has been exceeded! Current cost: 51"), "billing"),
        (("rate_limit", 429, "api_error", "API Error: 429 You exceeded your current quota"), "billing"),
        (("invalid_request", 400, "api_error", "API Error: 400 This organization has been disabled."), "billing"),
        (("unknown", 400, "api_error", f"API Error: 400 Bad text: {'x' * 120} budget exceeded"), "refused"),
        (("unknown", None, "api_error"), "outage"),
        (("authentication_failed", 401, "api_error"), "login"),
        (("billing_error", 400, "api_error"), "billing"),
        (("invalid_request", 400, "prompt_too_long"), "too-long"),
        (("invalid_request", 404, "api_error"), "other"),
        ((None, None, None), "other"),
    ],
)
def test_faults_are_classified_from_fields(fields, fault):
    assert classify(*fields) == fault


def test_the_back_off_doubles_from_two_seconds_to_five_minutes_with_jitter():
    assert 2 <= back_off(0) <= 2.5 and 16 <= back_off(3) <= 20 and back_off(8) == back_off(5000) == 300
    assert len({back_off(0) for _ in range(20)}) > 1


@pytest.mark.parametrize(
    ("info", "allow", "pause"),
    [
        ({"status": "rejected", "resetsAt": 200}, False, ("usage-limit", 201)),
        ({"status": "rejected", "resetsAt": 50}, False, None),
        ({"status": "allowed_warning", "resetsAt": 200}, False, None),
        ({"status": "rejected", "resetsAt": 200, "isUsingOverage": True}, False, ("overage", 201)),
        ({"status": "rejected", "resetsAt": 200, "isUsingOverage": True}, True, None),
        ({"status": "allowed", "isUsingOverage": True}, False, ("overage", 1000)),
    ],
)
def test_usage_limits(info, allow, pause):
    assert usage_pause(info, allow, now=100) == pause
