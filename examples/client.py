"""Select a model on a file, and predict from the candidates."""

from jackfit import Client

with Client() as client:
    answer = client.select(
        "cars.csv",
        ["normal", "gamma", "weibull"],
        formula="dist ~ log(speed)",
        predict={"data": {"speed": [21]}, "quantiles": [0.95]},
    )

print("selected:", answer.selected)
print("95% of cars at 21 mph stop within", answer.predictions.rows[0].quantiles[0].estimate, "feet")
