"""Every combination of the choices is compared, under the names that were typed."""


def test_combinations_are_named(run, parts):
    parts[["load", "strength"]][:15].to_csv("few.csv", index=False)
    code, out, err = run("compare few.csv --target strength --hidden 1 --activation tanh relu")
    assert code == 0, err
    assert "activation=tanh" in out
    assert "activation=relu" in out


def test_groups_decide_the_folds_and_a_named_checkpoint_stays(run, parts, tmp_path):
    parts[["load", "strength", "steel"]][:15].to_csv("few.csv", index=False)
    options = "--hidden 1 2 --prior jeffreys --sampler metropolis --folds 2 --checkpoint kept"
    line = f"compare few.csv --target strength --group steel --ignore steel {options}"
    first = run(line)
    assert "2-fold grouped cross-validation" in first.out
    assert len(list((tmp_path / "kept").iterdir())) == 2 + 2 * 2
    assert run(line)[:2] == first[:2]
