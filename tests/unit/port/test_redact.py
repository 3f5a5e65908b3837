"""What is masked as a credential, and what is not. Every secret here is made up."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from npuport.redact import Redactor, redact

RANDOM = "0a1b2c3d4e5f60718293a4b5c6d7e8f9"


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("HF_TOKEN=@@ python train.py", "madeup"),
        ("export MY_SERVICE_TOKEN='@@'; python train.py", "made up"),
        ("PGPASSWORD=@@ python train.py", "m4de,up!"),
        ("ENV WANDB_API_KEY @@", "madeup"),
        ("python train.py --token @@ --lr 1", "madeup"),
        ("python train.py --api-key=@@", "madeup"),
        ('python train.py --password "@@"', "made up"),
        ("python train.py db.password=@@ lr=1", "madeup"),
        ("['train.py', '--hf_token', '@@']", "madeup"),
        ('add_argument("--api-key", type=str, default="@@")', "madeup"),
        ("tools @ git+https://@@@git.example.com/tools.git@main", "deploy:made@up"),
        ("https://@@@example.com/x", "madeup"),
        ("postgres://@@@example.com/x", "me:made/up"),
        ("https://example.com/x?X-Amz-Signature=@@&part=1", "abc%2Fdef"),
        ("https://example.com/x?sv=1&sig=@@", "abcdef"),
        ("curl -H 'Authorization: Bearer @@' example.com", "madeup"),
        ('{"Authorization": "Basic @@"}', "bWFkZTp1cA=="),
        ("curl -u me:@@ example.com", "madeup"),
        ('get(url, auth=("me", "@@"))', "madeup"),
        ('load("m", token="@@").cuda()', "madeup123"),
        ('password: str = "@@"', "madeup"),
        ('os.environ["OPENAI_API_KEY"] = "@@"', "madeup"),
        ('os.getenv("HF_TOKEN", "@@")', "madeup123"),
        ("{'api_key': '@@', 'lr': 1}", "madeup"),
        ('{\\"clientSecret\\": \\"@@\\"}', "madeup"),
        ("db:\n  password: @@\n", "madeup"),
        ("aws_secret_access_key = @@\n", "made/up+123"),
        ('wandb.login(key="@@")', RANDOM),
        ("wandb login @@ && python train.py", RANDOM),
        ("401 for @@.", f"hf_{RANDOM}"),
        ("login('@@')", f"ghp_{RANDOM}"),
        ("-----BEGIN RSA PRIVATE KEY-----\n@@\n-----END RSA PRIVATE KEY-----", RANDOM),
    ],
)
def test_a_credential_is_masked(form, secret):
    assert redact(form.replace("@@", secret, 1)) == form.replace("@@", "***", 1)


@pytest.mark.parametrize(
    "text",
    [
        "python train.py max_tokens=5 --tokenizer gpt2 --max-new-tokens 5000 --pad_token [PAD]",
        'Tokenizer(pad_token="<pad>", eos_token="</s>", unk_token="UNKNOWN", eos_token_id=50256)',
        "attention(query=q, key=k.cuda(), value=v, key_padding_mask=mask)",
        'key = "model.layers.0.self_attn.q_proj.weight"',
        'token = "hello"',
        "token = tokens[0].cuda()",
        "next_token = logits2",
        "TOKENIZERS_PARALLELISM=false HF_HUB_DISABLE_IMPLICIT_TOKEN=1 python train.py",
        'python train.py --token $HF_TOKEN --api-key "${KEY}" --password=${PASSWORD}',
        'HF_TOKEN=$(cat token.txt) API_KEY="$(cat key.txt)" python train.py',
        "python train.py --use_auth_token --steps 5 --token_file token.txt",
        "git@example.com:team/tools.git ssh://git@example.com/tools.git",
        "https://example.com:8080/team/tools.git@main https://me:${TOKEN}@example.com/x",
        "load(name, token=args.token, api_key=api_key, password=read())",
        'API_KEY = os.environ["API_KEY"]',
        "def login(password: str, token: Optional[str] = None):",
        'names = ["api_key", "learning_rate"]',
        'headers = {"Authorization": f"Bearer {token}"}',
        '__all__ = ["OutputToken", "TextGenerationStreamOutput"]',
        "KeyError: 'HF_TOKEN'",
        "hf_hub_download(repo, revision='0a1b2c3d4e5f60718293a4b5c6d7e8f9')",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


def test_a_value_from_the_environment_is_masked_wherever_it_stands(monkeypatch):
    monkeypatch.setenv("WANDB_API_KEY", "made/up value")
    monkeypatch.setenv("PIP_INDEX_URL", "https://me:madeuptoo@example.com/simple")
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "false")
    monkeypatch.setenv("OPENAI_API_KEY", "test")
    text = "made/up value, made%2Fup%20value, madeuptoo, false, test"
    assert redact(text) == "***, ***, ***, false, test"


def test_a_value_from_the_command_is_masked_wherever_it_stands():
    hide = Redactor(["python train.py --password hunter2"])
    assert hide("refused hunter2, but not hunter22") == "refused ***, but not hunter22"


@pytest.mark.parametrize("piece", ["token=", "key='", "://a:", "a", "eyJ", "curl ", "--token "])
def test_a_long_line_is_read_to_its_end(piece):
    assert redact(f"{piece * 20_000}\n\nx hf_{RANDOM}").endswith("x ***")


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from([*"=:'\" \n\\@,", "--token", "password", "https://", RANDOM])))
def test_masking_keeps_the_lines(pieces):
    text = "".join(pieces)
    assert redact(text).count("\n") == text.count("\n")
