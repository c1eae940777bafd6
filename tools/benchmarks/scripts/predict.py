"""What `xuejian predict` replaces: cross-validate three scikit-learn models, and fit them."""

import sys

import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

if __name__ == "__main__":
    current, past = (pd.read_csv(path).select_dtypes("number") for path in sys.argv[1:])
    exam = past.pop(past.columns[-1]) / 100
    network = make_pipeline(StandardScaler(), MLPRegressor())
    models = [network, RandomForestRegressor(), LinearRegression()]
    scores = [cross_val_score(model, past, exam).mean() for model in models]
    fitted = [model.fit(past, exam) for model in models]
    best = fitted[scores.index(max(scores))]
    pd.DataFrame({"predicted": 100 * best.predict(current)}).to_csv(sys.stdout, index=False)
