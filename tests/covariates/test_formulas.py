"""A formula or a condition means what it seems to, or is refused."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import BSpline

import bayestopics as bt
from bayestopics.covariates import Design, Features, Formula, selected, variables
from bayestopics.results.migrations.formulas import features_of
from bayestopics.storage.codec import decode, encode

RANDOM, SIZE = np.random.default_rng(0), 300
SCALE = ["never", "sometimes", "often"]
TABLE = pd.DataFrame(
    {
        "age": RANDOM.integers(18, 80, SIZE),
        "income": RANDOM.integers(1, 9, SIZE),
        "year": RANDOM.integers(1990, 2021, SIZE),
        "party": RANDOM.choice(["red", "blue", "Smith, Jones"], SIZE),
        "date": pd.date_range("2020-10-01", periods=SIZE, freq="40h"),
        "often": pd.Categorical(RANDOM.choice(SCALE, SIZE), SCALE, ordered=True),
        "ward": pd.Categorical(RANDOM.choice([1, 2, 10], SIZE), [1, 2, 10, 11]),
        "score": (RANDOM.integers(1, 4, SIZE) / 10).astype(np.float32),
    }
)


def learned(formula, table=TABLE):
    return Design.learn(formula, variables(table, Formula(formula).columns))


def last_term(formula, table=TABLE):
    return learned(formula, table)[1].iloc[:, -1].to_numpy()


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("party = red, bleu", "no document has 'bleu' in 'party'. Did you mean 'blue'"),
        ("party != bleu", "Did you mean 'blue'"),
        ("party = Smith, Jones", "Did you mean 'Smith, Jones'"),
        ("party = red,", "comma with no value"),
        ("year = 2001, 2031", "Did you mean '2020'"),
        ("year != 201", "no document has '201'"),
        ("age != old", "holds numbers"),
        ("ward = 1, 100", "Did you mean '10'"),
        ("often >= oftn", "Did you mean 'often'"),
        ("date != 2031-02", "Did you mean '2022-02'"),
        ("date > 2021-02-30", "is no date"),
        ("date > 2021-13-01", "is no date"),
        ("date > 2021-01-01 25:00", "is no date"),
        ("date > 0000", "is no date"),
    ],
)
def test_a_slip_in_a_condition_is_refused(where, cause):
    with pytest.raises(bt.InputError, match=cause):
        selected(TABLE, where)


@pytest.mark.parametrize(
    ("where", "wanted"),
    [
        ("party = 'Smith, Jones'", TABLE["party"] == "Smith, Jones"),
        ("often >= sometimes", TABLE["often"] != "never"),
        ("ward > 2", TABLE["ward"] == 10),
        ("ward = 1, 11", TABLE["ward"] == 1),
        ("score <= 0.2", TABLE["score"] < 0.25),
    ],
)
def test_a_condition_compares_as_its_column_does(where, wanted):
    assert selected(TABLE, where).tolist() == wanted.tolist()


def test_a_missing_value_is_asked_for_as_files_write_it():
    table = pd.DataFrame({"party": ["red", "NA", "blue"], "land": ["DE", "NA", "FR"]})
    assert selected(table, "party != NA").tolist() == [True, False, True]
    assert selected(table, "party = red, NA").tolist() == [True, True, False]
    assert selected(table, "land = NA").tolist() == [False, True, False]


@pytest.mark.parametrize("sign", ["<", "<=", "==", "!=", ">=", ">"])
@pytest.mark.parametrize(
    ("column", "value"),
    [
        *(("date", f"'{date}'") for date in ("2021", "2021Q2", "2021-03", "2020-12-05")),
        *[("date", "2021"), ("often", "'sometimes'"), ("ward", "2"), ("score", "0.2")],
    ],
)
def test_a_formula_and_a_condition_compare_alike(column, sign, value):
    wanted = selected(TABLE, f"{column} {sign} {value}")
    assert (last_term(f"I({column} {sign} {value})") == wanted).all()
    mirrored = sign.translate(str.maketrans("<>", "><"))
    assert (last_term(f"I({value} {mirrored} {column})") == wanted).all()


def test_a_partial_date_is_all_of_its_period():
    assert (last_term("I(date <= '2021')") == (TABLE["date"].dt.year <= 2021)).all()


def test_knots_may_come_in_any_order_and_as_dates():
    knots = np.pad([1990, 2000, 2010, 2020], 3, "edge")
    wanted = BSpline.design_matrix(TABLE["year"], knots, 3).toarray()[:, 1:]
    np.testing.assert_allclose(learned("bs(year, knots=[2010, 2000])")[1].iloc[:, 1:], wanted)
    for spline in ("bs", "cr"):
        dated = learned(f"{spline}(date, knots=['2022-01-01', '2021'])")[1]
        np.testing.assert_allclose(dated, learned(f"{spline}(date, knots=[2021, 2022])")[1])


@pytest.mark.parametrize(
    "name",
    ["Treatment", "Sum", "C", "I", "log", "scale", "bs", "class", "lambda", "Intercept", "µg"],
)
def test_a_column_may_have_any_name(name):
    table = TABLE.assign(**{name: TABLE["age"]})
    for formula, wanted in {
        f"C(party, Treatment('red')) + C(often, Sum) + {name}": TABLE["age"],
        f"log({name})": np.log(TABLE["age"]),
        f"I(`{name}` > 40)": TABLE["age"] > 40,
    }.items():
        matrix = learned(formula, table)[1]
        np.testing.assert_allclose(matrix.iloc[:, -1], wanted)
        assert (matrix["Intercept"] == 1).all()


def test_a_caret_in_arithmetic_is_a_power():
    age = TABLE["age"]
    np.testing.assert_allclose(last_term("I(1 + 2 * age^2)"), 1 + 2 * age**2)
    np.testing.assert_allclose(last_term("I((2 * age)^2)"), 4 * age**2)
    assert list(learned("(age + year)^2")[1]) == ["Intercept", "age", "year", "age:year"]


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("age + age^2", r"write I\(age \*\* 2\)"),
        ("age**3", r"poly\(age, 3\)"),
        ("party * log(age)^2", r"I\(log\(age\) \*\* 2\)"),
        ("age * age", "times itself"),
        ("party:age:age", "times itself"),
        ("income / age", r"I\(income / age\)"),
        ("year - age", "leaves a term out"),
        ("2:age", "multiply by a number"),
        ("poly(age, 0)", "gives no term"),
        ("bs(age, df=0)", "at least 1"),
        ("I(party > 'blue')", "in no order"),
        ("I(party == 'bleu')", "Did you mean 'blue'"),
        ("I(date > '2021-02-30')", "is no date"),
        ("I(log(age - 40) > 1)", "undefined"),
        ("log(age, 10)", "too many positional arguments"),
        *((f"{spline}(year, knots=[2000, 2000])", "given twice") for spline in ("bs", "cr")),
        *(
            (f"{spline}(year, knots=[2000, {knot}])", "between 1990 and 2020")
            for spline in ("bs", "cr")
            for knot in (1900, 1990, 2020, 2050)
        ),
    ],
)
def test_a_formula_that_would_fit_something_else_is_refused(formula, cause):
    with pytest.raises(bt.InputError, match=cause):
        learned(formula)


def test_terms_are_still_nested_and_left_out():
    assert learned("party / age")[1].shape[1] == 6
    assert list(learned("age * year - age:year - 1")[1]) == ["age", "year"]


def test_a_few_new_documents_get_the_rows_that_they_had_among_all():
    table = TABLE.assign(code=RANDOM.choice(["01", "A1"], SIZE))
    formula = "I(party == 'red') + I(often > 'never') + I(date <= 2021) + bs(year, knots=2000)"
    features = Features.learn(f"{formula} + code", table)
    stored = encode(features) | {"design": json.loads(json.dumps(encode(features.design)))}
    few = table.query("party == 'blue' and often == 'often' and year > 2005 and code == '01'")
    as_text = few.astype({"often": str, "date": str})
    assert len(few)
    assert (decode(Features, stored).of(as_text) == features.of(table)[few.index]).all()


def test_a_new_level_of_numbers_as_groups_gets_the_average_prior():
    features = Features.learn("C(income)", TABLE)
    with pytest.warns(UserWarning, match="1 document has a missing or unknown income"):
        rows = features.of(pd.DataFrame({"income": [3, 99]}))
    assert rows.any(axis=1).tolist() == [True, False]


def test_a_design_of_format_2_is_read_as_it_was():
    formula = "age^2 + I(date <= '2021') + I(often > 'often')"
    design = {"formula": formula, "levels": {"often": SCALE}, "states": {}}
    features = features_of({"design": design, "centre": None, "basis": None, "format": 2})
    matrix = features.design.matrix(variables(TABLE, TABLE.columns))
    wanted = [TABLE["age"], TABLE["date"] <= "2021-01-01", TABLE["often"] == "sometimes"]
    np.testing.assert_array_equal(matrix.iloc[:, 1:], np.transpose(wanted))
