from npuport.verify.line_maps import line_maps

LINES = ["a = first.cuda()", "loss = model(a).cuda()", "print(loss.cuda().item())", "z.cuda(3)"]


def numbers(original, ported):
    texts = ["\n".join(lines).encode() for lines in (original, ported)]
    return [
        [
            next(to + (n - a) * stride for a, b, to, stride in runs if a <= n <= b)
            for n in range(1, len(lines) + 1)
        ]
        for lines, runs in zip((original, ported), line_maps(*texts), strict=True)
    ]


def test_an_added_import_moves_no_rewritten_line():
    ported = ["import npu_compat", *(line.replace("cuda", "npu") for line in LINES)]
    before, after = numbers(LINES, ported)
    assert before == after[1:] == [1, 2, 3, 4]


def test_a_statement_that_was_split_shares_its_number_with_its_parts():
    ported = [line.replace("cuda", "npu") for line in LINES]
    ported[2:3] = ["value = loss.npu().item()", "print(value)"]
    before, after = numbers(LINES, ported)
    assert before[2] == after[2] == after[3]
    assert before[0] == after[0] == 1 != before[2]
