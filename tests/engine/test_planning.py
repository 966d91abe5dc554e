"""Overrides and study files become the right cells, or one clear error."""

import dataclasses
import functools
import sys

import pytest
import scipy.stats

from simstudy import StudyError
from simstudy.config.catalogue import Catalogue
from simstudy.config.overrides import Sweep, parse_overrides
from simstudy.config.plan import build
from simstudy.config.planner import make_plan
from simstudy.config.registry import Registry
from simstudy.config.request import make_request
from simstudy.engine.identity.arms import ArmFactory


@pytest.fixture
def plan(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def planned(*words):
        registry = Registry(Catalogue.find())
        overrides = parse_overrides(words, registry.catalogue)
        return make_plan(
            make_request({"study": "demo"} | overrides, registry), registry, ArmFactory()
        )

    yield planned
    for module in ("scenarios", "methods", "helper", "noisy"):
        sys.modules.pop(module, None)


def extend_study(project, text):
    path = project.folder / "conf/study/demo.yaml"
    path.write_text(path.read_text() + text)


def cells(plan, *keys):
    rows = {row.cell: row for row in plan.rows}.values()
    return [tuple(row.values[key] for key in keys) for row in rows]


def arms_of(plan, method):
    return list(dict.fromkeys(row.arm for row in plan.rows if row.arm.method.name == method))


def test_sweeps_cross_with_the_first_key_slowest(plan):
    planned = plan("scenario.n=5,1e1", "alpha=0.05,0.1")
    assert cells(planned, "scenario.n", "alpha") == [(5, 0.05), (5, 0.1), (10, 0.05), (10, 0.1)]
    assert type(planned.rows[-1].values["scenario.n"]) is int
    assert len(planned.arms_by_design()) == 2


def test_a_range_is_decimal(plan):
    assert cells(plan("alpha=range(0.1,0.4,0.1)"), "alpha") == [(0.1,), (0.2,), (0.3,)]


def test_zip_exclusion_and_derived_values(plan):
    planned = plan(
        "scenario.n=10,20,30",
        "width=1,2,3",
        "zip=[scenario.n,width]",
        "scenario.mean=${scenario.n} / 4",
        "exclude=[{scenario.n:20}]",
    )
    assert cells(planned, "scenario.n", "width", "scenario.mean") == [(10, 1, 2.5), (30, 3, 7.5)]
    assert planned.axes == ["scenario.n"]
    assert planned.rows[-1].arm.design.scenario.parameters == {"n": 30, "mean": 7.5}


def test_a_derived_value_can_use_a_default(plan):
    (arm,) = arms_of(plan("width=sqrt(${scenario.n} - 1)"), "noisy")
    assert arm.method.parameters == {"width": 3}


def test_repeated_cells_run_once(plan):
    assert cells(plan("scenario.n=5,5,5.0"), "scenario.n") == [(5,)]


def test_one_methods_sweep_does_not_multiply_the_others(plan):
    planned = plan("methods.noisy.width=1,2,3")
    assert len(planned.rows) == 6
    assert (len(arms_of(planned, "noisy")), len(arms_of(planned, "z"))) == (3, 1)


def test_the_command_line_replaces_the_studys_sweep(plan, project):
    extend_study(project, "sweep:\n  scenario.n: [3, 4]\n  alpha: range(0.1,0.3,0.1)\n")
    assert len(cells(plan(), "scenario.n", "alpha")) == 4
    assert plan("scenario.n=7").axes == ["alpha"]
    assert cells(plan("scenario.n=8,9", "alpha=0.1"), "scenario.n") == [(8,), (9,)]


def test_settings_reach_methods_unless_they_override(plan, project):
    extend_study(project, "width: 2\nmethods:\n  wide: {use: noisy, width: 5}\n")
    for words in ([], ["methods=[wide,noisy]"], ["methods=wide,noisy"]):
        planned = plan(*words)
        assert arms_of(planned, "noisy")[0].method.parameters == {"width": 2}
        assert arms_of(planned, "wide")[0].method.parameters == {"width": 5}


def test_study_keys_that_no_longer_apply_are_dropped(plan, project):
    extend_study(project, "width: 2\nsweep:\n  methods.noisy.width: [1, 2]\n")
    planned = plan("methods=[z]")
    assert (len(planned.rows), planned.axes) == (1, [])


def test_a_glob_selects_from_a_group(plan):
    assert [row.arm.method.name for row in plan("methods=glob([noi*,z])").rows] == ["noisy", "z"]


def test_the_users_conf_wins_over_the_packaged_one(plan, project):
    project.write("conf/methods/split.yaml", "split:\n  _target_: noisy.noisy\n")
    assert plan("methods=[split]").rows[0].arm.method.function.__name__ == "noisy"


def test_learners_are_chosen_changed_and_swept(plan):
    words = "scenario=linear_prediction", "methods=[split]"
    planned = plan(*words, "learner=least_squares,ridge", "learner.penalty=1,10")
    learners = [build(arm.method.parameters["learner"]) for arm in arms_of(planned, "split")]
    assert [getattr(learner, "penalty", None) for learner in learners] == [None, 1, 10]
    (arm,) = arms_of(plan(*words, "learner.intercept=false"), "split")
    assert dataclasses.asdict(build(arm.method.parameters["learner"])) == {"intercept": False}


def test_a_pipeline_is_built_from_config(plan, project):
    project.write(
        "conf/learner/pipe.yaml",
        """
        _target_: sklearn.pipeline.make_pipeline
        _args_:
          - {_target_: sklearn.preprocessing.StandardScaler}
          - {_target_: sklearn.linear_model.Ridge, alpha: 1e-3}
        """,
    )
    planned = plan("scenario=linear_prediction", "methods=[split]", "learner=pipe")
    assert build(planned.rows[0].arm.method.parameters["learner"])[-1].alpha == 0.001


def test_paths_bypass_the_grammar(project):
    odd = project.folder / "données [1], (2).csv"
    odd.touch()
    words = [f"scenario.path={odd}", "output=~/a,b [é]", "column=Fläche m²"]
    assert parse_overrides(words, Catalogue.find()) == {
        "scenario.path": str(odd),
        "output": "~/a,b [é]",
        "column": "Fläche m²",
    }


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("study=dmeo", "unknown study 'dmeo'; did you mean 'demo'"),
        ("scenario=nromal", "did you mean 'normal'"),
        ("methods=[z,nosy]", "unknown method 'nosy'; did you mean 'noisy'"),
        ("methods=[mine.ols]", "`ols: {_target_: mine.ols}` into conf/methods/ols.yaml"),
        ("scenario=my.own.trial", "`_target_: my.own.trial` into conf/scenario/trial.yaml"),
        ("scenario=normal.yaml", "did you mean 'normal'"),
        ("replicatons=5", "did you mean 'replications'"),
        ("scenario.maen=1", "unknown key 'scenario.maen'; did you mean 'scenario.mean'"),
        ("n=5", "did you mean 'scenario.n'"),
        ("methods.noisy.widht=1", "did you mean 'methods.noisy.width'"),
        ("methods=[z] width=2", "unknown key 'width'"),
        ("widht.use=a,b", "unknown key 'widht'"),
        ("methods.z.use=noisy", "cannot be set"),
        ("scenario.n=1,2 exclude=[{scenario.n:3}]", "matches no cell"),
        ("seed=1,2 width=1,2 alpha=.1,.2 zip=[[seed,width],[width,alpha]]", "two groups"),
        ("alpha=[0.1,0.2]", "to sweep it"),
        ("reps=10", "did you mean 'replications'"),
        ("demo", "did you mean study=demo"),
        ("methods=[z, noisy]", "leave out spaces"),
        ("alpha=1.5", "alpha=1.5: should be less than 1"),
        ("alpha=0.1,0", "alpha=0: should be greater than 0"),
        ("alpha=nan", "alpha=nan"),
        ("scenario.n=abc", "scenario.n=abc: should be a valid integer"),
        ("scenario.n=2.5", "scenario.n=2.5"),
        ("scenario.n=true", "scenario.n=true"),
        ("scenario.n=1e12", "less than or equal to 100000000"),
        ("scenario.mean=inf", "finite"),
        ("replications=0", "replications=0"),
        ("replications=10,20", "'replications' cannot be swept"),
        ("workers=100000", "workers=100000"),
        ("seed=-1", "seed=-1"),
        ("runner=dsak", "did you mean 'dask'"),
        ("runner.adress=x", "did you mean 'address'"),
        ("recompute=[nosy]", "did you mean 'noisy'"),
        ("scenario.n=range(1,1e9)", "the limit is 100,000"),
        ("scenario.n=range(1,1001) width=range(1000) seed=range(1000)", "1,000,000,000 cells"),
        ("scenario.n=range(5,1)", "has no values"),
        ("scenario.n=1,2 width=1,2,3 zip=[scenario.n,width]", "equally many"),
        ("scenario.n=1,2 width=1,2 zip=[scenario.n,widht]", "did you mean 'width'"),
        ("scenario.n=1,2 exclude=[{scenario.m:1}]", "unknown key 'scenario.m'"),
        ("width=${scenario.m}*2", "unknown key"),
        ("width=${width}", "derived from itself"),
        ("width=${scenario.n}/0", "cannot compute width"),
        ("width=__import__('os').getpid()+${scenario.n}", "only numbers"),
        ("scenario.n", "not of the form key=value"),
        ("scenario.n=[1", "cannot read scenario.n"),
        ("scenario=linear_prediction methods=[split] learner=rigde", "did you mean 'ridge'"),
        ("scenario=linear_prediction methods=[split] learner.penalty=1", "'learner.penalty'"),
    ],
)
def test_bad_overrides_get_one_line(plan, words, message):
    with pytest.raises(StudyError) as caught:
        plan(*words.split())
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("replicatons: 5\n", "did you mean 'replications'"),
        ("lerner: {use: ridge}\n", "unknown key 'lerner'"),
        ("scenario: {m: 5}\n", "unknown key 'scenario.m'"),
        ("sweep: {scenario.m: [1, 2]}\n", "unknown key 'scenario.m'"),
        ("methods: {nosy: {width: 1}}\n", "did you mean 'noisy'"),
        ("replications: 5\n", "line 6: found duplicate key replications"),
        ("scenario:\n\tn: 5\n", "indent with spaces"),
        ("expect: [{method: z, off: [pivots]}]\n", "expect"),
        ("expect: [{method: nosy}]\n", "did you mean 'noisy'"),
        ("expect: [{method: z, where: {scenario.m: 1}}]\n", "unknown key 'scenario.m'"),
    ],
)
def test_bad_study_files_get_one_line(plan, project, text, message):
    extend_study(project, text)
    with pytest.raises(StudyError) as caught:
        plan()
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)


def test_a_studys_typo_is_not_hidden_by_another_override(plan, project):
    extend_study(project, "widht: 2\n")
    with pytest.raises(StudyError, match="did you mean 'width'"):
        plan("scenario.n=4", "alpha=0.1")


def test_yaml_as_people_type_it(plan, project):
    path = project.folder / "conf/study/demo.yaml"
    text = path.read_text().replace("200", "1e4") + "alpha: 1e-3\n"
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    planned = plan()
    assert (planned.config["replications"], planned.rows[0].arm.alpha) == (10_000, 0.001)


def test_a_bare_name_or_a_whole_part_replaces_the_studys_sweep(project, plan):
    extend_study(project, "sweep:\n  scenario.n: [3, 4]\n")
    registry = Registry(Catalogue.find())
    for value, expected in ((7, [7]), (Sweep([8, 9]), [8, 9])):
        request = make_request({"study": "demo", "n": value}, registry, bare_names=True)
        designs = make_plan(request, registry, ArmFactory()).arms_by_design()
        assert [design.scenario.parameters["n"] for design in designs] == expected
    project.write("conf/study/ridges.yaml", "sweep: {learner.penalty: [1, 2]}")
    words = "study=ridges", "scenario=linear_prediction", "methods=[split]"
    (row,) = plan(*words, "learner={use:ridge,penalty:3}").rows
    assert row.arm.method.parameters["learner"].arguments["penalty"] == 3


def test_a_setting_that_every_method_overrides_is_refused(plan, project):
    extend_study(project, "width: 2\nmethods: {noisy: {width: 3}}\n")
    assert arms_of(plan(), "noisy")[0].method.parameters == {"width": 3}
    with pytest.raises(StudyError, match="'width' would change nothing"):
        plan("width=4,5")


def test_swept_objects_get_labels_that_tell_them_apart():
    def scenario(rng, law=None, n=3): ...

    laws = [scipy.stats.norm(), scipy.stats.t(df=3), lambda: 1, lambda: 2]
    scenarios = [functools.partial(scenario, n=1), functools.partial(scenario, n=2)]
    overrides = {"scenario": Sweep(scenarios), "scenario.law": Sweep(laws), "methods": ["split"]}
    registry = Registry(Catalogue.find())
    planned = make_plan(make_request(overrides, registry), registry, ArmFactory())
    assert cells(planned, "scenario.law")[:4] == [
        ("norm()",),
        ("t(df=3)",),
        ("lambda",),
        ("lambda (2)",),
    ]
    assert planned.rows[-1].arm.design.scenario.name == "scenario(n=2)"
    with pytest.raises(StudyError, match="should be a number; to sweep it"):
        make_plan(
            make_request(overrides | {"scenario.n": [1, 2]}, registry), registry, ArmFactory()
        )


@pytest.mark.parametrize("study", [*Catalogue.find().files("study")])
def test_every_packaged_study_plans(study):
    registry = Registry(Catalogue.find())
    given = {"scenario.path": __file__} if study == "airfoil" else {}
    assert make_plan(make_request({"study": study, **given}, registry), registry, ArmFactory()).rows


def test_published_numbers_are_not_held_against_a_changed_design():
    registry = Registry(Catalogue.find())
    for changes, count in (({"seed": 1, "replications": 5}, 1), ({"alpha": 0.1}, 0)):
        request = make_request({"study": "lasso_null", **changes}, registry)
        assert len(request.options.published) == count
