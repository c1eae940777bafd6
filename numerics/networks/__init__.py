"""Networks with one hidden layer, and their training methods.

`fitting.fit_network` turns arrays and a `Recipe` into a `Network`. Only `estimators` needs scikit-
learn.
"""
