"""Which sensor, and how many tools
================================

What each sensor adds, how the score grows with the training tools, and whether the
features follow the wear or the tool. The forces are simulated.
"""

import matplotlib.pyplot as plt
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sdpimage as sdp

data = sdp.make_milling(n_tools=10, duration=0.2, random_state=0)
features = sdp.SignalFeatures(log=True), StandardScaler()
classifier = sdp.RecordingClassifier(make_pipeline(*features, RidgeClassifier()))
regressor = sdp.RecordingRegressor(make_pipeline(*features, Ridge()))

# %%
# A sensor can be removed if little is lost without it. It would do by itself if its
# score alone is near the dotted line.
sdp.ImportanceDisplay.from_estimator(classifier, data.recordings, data.y)
plt.show()

# %%
# For wear as a number, the score is the mean absolute error, so lower is better. A
# curve that is still falling at its end says that more tools would help.
sdp.ToolCurveDisplay.from_estimator(
    regressor, data.recordings, data.wear, n_tools=[2, 4, 6, 8]
)
plt.show()

# %%
# If the points gather by tool more than by state, the features know the tools well, and
# a split that shares tools would flatter the model.
classifier.fit(data.recordings, data.y)
sdp.EmbeddingDisplay.from_estimator(classifier, data.recordings, data.y)
plt.show()
