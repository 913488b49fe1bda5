"""How each kind of entry in `derived/` is made. Raise a number when a change makes stored entries wrong.

A recipe holds those that it stands on, so that raising one outdates all that follow from it.
"""

THUMBNAIL = ("thumbnail", 1)
SHOT = ("shot", 4)
CALIBRATION_FIT = ("calibration fit", 1)
JOINT_FIT = ("joint fit", 1, SHOT)
VERDICT = ("verdict", 6, SHOT)
SURFACE = ("surface", 1, VERDICT)
TRUTH = ("truth", 2, VERDICT, JOINT_FIT, SURFACE)
PREVIEWS = ("previews", 1, TRUTH)
DEPTH = ("depth", 1, TRUTH)
FOCUS = ("focus", 5, TRUTH)
SCORES = ("scores", 3, TRUTH)
EXPORT = ("export", 2, PREVIEWS, DEPTH)
