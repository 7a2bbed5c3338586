"""Pretrained convolutional networks as scikit-learn estimators."""
