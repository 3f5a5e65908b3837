import pytest


def accelerate_launch(ranks):
    options = ["--multi_gpu", f"--num_processes={ranks}", "--main_process_port=0"]
    return ("-m", "accelerate.commands.launch", *options)


def assert_all_ok(result, ranks, checks):
    assert result.returncode == 0, result.stderr
    failures = {text for outcomes in result.outcomes.values() for text in outcomes} - {"ok"}
    assert not failures, "\n".join(failures)
    assert [len(outcomes) for outcomes in result.outcomes.values()] == [ranks] * checks


def test_each_collective_gives_what_it_should(job):
    result = job("collectives.py", 4)
    assert_all_ok(result, ranks=4, checks=21)
    assert result.findings == []


@pytest.mark.parametrize("ranks", [2, 4])
def test_each_kind_of_parallel_training_gives_the_weights_of_gloo(job, ranks):
    result = job("training.py", ranks)
    assert_all_ok(result, ranks, checks=4)
    assert {"HcclAllReduce", "HcclAllGather", "HcclReduceScatter"} <= result.launches.keys()


@pytest.mark.parametrize("ranks", [2, 4])
def test_accelerate_gives_the_weights_of_gloo(job, ranks):
    assert_all_ok(job("accelerated.py", ranks, launcher=accelerate_launch), ranks, checks=1)


def test_the_950_reduces_float64_between_spawned_ranks(job):
    assert_all_ok(job("float64.py", 2, chip="950", launcher=lambda _: ()), ranks=2, checks=1)


def test_the_engine_gives_the_same_tokens_over_two_ranks(job):
    result = job("engine.py", 2)
    assert_all_ok(result, ranks=2, checks=2)
    assert result.launches["aclmdlRIExecuteAsync"] == 2 * 9 * 3  # Ranks, models and later tokens.
    # transformers counts a prompt's positions in int64, and the host reads each token.
    others = [each for each in result.findings if "aclnnCumsum of int64" not in each["message"]]
    assert {each["rule"] for each in others} <= {"sync-in-loop"}
