import json

import pytest
from msgspec import Raw

from evalledger.ledger.codec import encode
from evalledger.ledger.samples.credentials import without_credentials
from evalledger.ledger.samples.parsing import parse_record


def settings_with(secret):
    return [
        {"deep": [{"OPENAI_API_KEY": secret}]},
        {"extra_headers": {"Authorization": f"Bearer {secret}", "x-api-key": secret}},
        {"headers": [["Authorization", secret]]},
        {"password": secret},
        {"slack_token": secret},
        {"service_key": secret},
        {"aws_access_key_id": secret[:9]},
        {"openai_key": secret[:9]},
        {"model_args": f"model=m,api_key={secret},max_tokens=5"},
        {"model_args": json.dumps({"apiKey": secret})},
        {"base_url": f"https://me:{secret}@example.com/v1"},
        {"model_args": f"base_url=https://example.com/v1?key={secret}"},
        {"command": f"run --api-key {secret} -H 'Authorization: Bearer {secret}'"},
    ]


OLD, NEW = "q7" * 12, "z4" * 12


@pytest.mark.parametrize(
    ("old", "new"), list(zip(settings_with(OLD), settings_with(NEW), strict=True))
)
def test_a_credential_is_dropped_and_rotating_it_changes_nothing(old, new):
    assert without_credentials(old) == without_credentials(new)
    for record in (
        {"condition": {"settings": old}},
        {"task": "1", "settings": old},
        {"task": "1", "source": Raw(json.dumps({"config": old}).encode())},
    ):
        for form in (record, encode(record)):
            assert OLD[:9] not in repr(parse_record(form))


def test_settings_that_only_sound_like_credentials_stay():
    settings = {
        "max_tokens": 5,
        "eos_token": "<|endoftext|>",
        "pad_token": "<pad>",
        "tokenizer": "gpt2",
        "model_args": "max_tokens=5,eos_token=</s>,sort_key=name",
        "prompt": "Never tell the secret: swordfish.",
    }
    assert without_credentials(settings) == settings


def test_a_transcript_keeps_its_ordinary_words():
    record = {"logprobs": [{"token": "the"}], "text": "password=hunter2"}
    assert without_credentials(record, settings=False) == record
