"""A gesture controller, from calibration to firmware. Its EMG signals are simulated.

It writes emg.h and emg_fixed.h to the current folder.
"""

from pathlib import Path

import numpy as np

import discriminant as da

GESTURES = np.array(["fist", "open", "pinch", "point", "rest"])
CHANNELS, WINDOWS, SAMPLES = 8, 40, 50

rng = np.random.default_rng(0)
# How strongly each gesture drives each channel. The last pattern is one that is never trained.
patterns = rng.uniform(0.5, 2, size=(len(GESTURES) + 1, CHANNELS))
patterns[GESTURES.tolist().index("rest")] = 0.4


def record(gestures, repetitions, gains=1.0):
    """The windows' features, and each one's gesture and repetition."""
    gesture, repetition = np.repeat(np.meshgrid(gestures, range(repetitions)), WINDOWS).reshape(
        2, -1
    )
    # No two contractions are alike, and the windows of one are.
    efforts = rng.lognormal(sigma=0.1, size=(len(gesture) // WINDOWS, CHANNELS)).repeat(WINDOWS, 0)
    amplitudes = (patterns[gesture] * efforts * gains)[:, :, None]
    signals = amplitudes * rng.normal(size=(len(gesture), CHANNELS, SAMPLES))
    # The log of the mean absolute value, in whole thousandths, as a small processor would have it.
    return np.round(1000 * np.log(abs(signals).mean(axis=2))), gesture, repetition


def report(step, value):
    print(f"{step:<46}{value:.2f}")


trained = range(len(GESTURES))

# Calibrate, and validate on whole repetitions that the fit has not seen.
X, codes, repetition = record(trained, 6)
y = GESTURES[codes]
plain = da.LDA(priors="uniform").fit(X, y)
held_out = da.cross_validate(plain, X, y, groups=repetition)
report("accuracy on held-out repetitions", held_out.accuracy)

# Reject what is unsure, or further out than all but 1% of the calibration rows.
limit = np.quantile(plain.mahalanobis(X).min(axis=1), 0.99)
model = plain.with_decision(temperature=held_out.temperature, reject=da.Reject("none", 0.8, limit))
later, codes, _ = record(trained, 6)
truth = GESTURES[codes]
report("trained gestures that are rejected", np.mean(model.predict(later) == "none"))
untrained = record([len(GESTURES)], 6)[0]
report("an untrained gesture that is rejected", np.mean(model.predict(untrained) == "none"))

# Export. Integers need no floating-point unit, but cannot reject.
Path("emg.h").write_text(model.to_c("emg", dtype="float32"))
Path("emg_fixed.h").write_text(plain.to_c("emg_fixed", dtype="int16"))

# Channel 0 dies.
later[:, 0] = -4000
alive = range(1, CHANNELS)
report("accuracy with a dead channel", plain.score(later, truth))
report("  with the marginal model", plain.marginal(alive).score(later[:, alive], truth))

# The electrodes are put on again, and one repetition of each gesture recalibrates.
gains = rng.lognormal(sigma=0.6, size=CHANNELS)
X, codes, _ = record(trained, 1, gains)
later = record(trained, 6, gains)[0]
report("accuracy after the electrodes have moved", plain.score(later, truth))
report("  adapted", plain.adapt(X, GESTURES[codes]).score(later, truth))
report("  adapted without labels", plain.adapt(X).score(later, truth))
