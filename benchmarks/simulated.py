"""Capturing a scene on the simulated rig and scoring its truth against the exact answer. Tests use this too."""

import numpy as np

from analysis.truth import load_truth
from drivers.sim.state import Faults
from station.api import Station
from station.rig.simulated import simulated_rig


def new_station(folder, width=640, rig=None, **settings):
    """Keyword `capture_frames=3` sets `capture.frames`."""
    changes = {key.replace("_", ".", 1): value for key, value in settings.items()}
    size = {"simulator.width": width, "simulator.height": round(width / 1.5056 / 2) * 2}
    return Station.create(folder, rig=rig, sim=True, settings=size | changes)


def rig_of(station):
    return simulated_rig(station.folder, station.settings)


def set_faults(station, **faults):
    rig_of(station).update(faults=Faults(**faults))


def capture(station, scene, passes=("gray", "color", "specular"), **options):
    for pass_ in passes:
        result = station.sweep(scene, pass_, yes=True, **options)
    return result


def exact_answer(station, scene, condition):
    rig = rig_of(station)
    rig.state = type(rig.state)(scene=scene)
    return rig.truth(lit=station.settings.lighting.states[condition])


def predicted_error(station, layers, exact):
    """The relative standard deviation of one sample's reflectance, from the sensor's own figures."""
    sensor, shot = rig_of(station).sensor, layers.shot(layers.record.gray).record
    electrons = [
        image * shot.camera.exposure_s * sensor.saturation_electrons for image in (exact.gray, exact.color)
    ]
    relative = (
        sum((e + sensor.read_noise_electrons**2) / np.maximum(e, 1e-3) ** 2 for e in electrons) / shot.frames
    )
    return np.sqrt(relative)


def samples_averaged(layers):
    """For each value, 1 where the sensor measured it, and 2 or 4 where it is the mean of neighbours."""
    shot = layers.shot(layers.record.gray).record
    counts = np.empty((*shot.shape, 3), np.uint8)
    for site, own in enumerate(shot.pattern):
        neighbours = [shot.pattern[site ^ 1], shot.pattern[site ^ 2]]
        for channel in range(3):
            counts[site // 2 :: 2, site % 2 :: 2, channel] = (
                1 if channel == own else 2 if neighbours.count(channel) == 1 else 4
            )
    return counts


def score_truth(station, scene):
    """The worse of painted and unpainted object pixels, for each figure that the product promises."""
    truth = load_truth(station.dataset.scene(scene))
    white, exact = truth["W1W2"], exact_answer(station, scene, "W1W2")

    def worst_median(errors, valid, answer):
        parts = (answer.objects & answer.painted, answer.objects & ~answer.painted)
        return max(float(np.median(errors[valid & part[..., None]])) for part in parts)

    over_noise, over_noise_interpolated = [], []
    for condition in truth.conditions:
        layers, answer = truth[condition], exact_answer(station, scene, condition)
        error = np.abs(layers.reflectance / answer.reflectance - 1)
        samples = samples_averaged(layers)
        error /= (
            0.6745 * predicted_error(station, layers, answer) / np.sqrt(samples)
        )  # a normal error's median
        over_noise.append(worst_median(error, layers.valid & (samples == 1), answer))
        over_noise_interpolated.append(worst_median(error, layers.valid, answer))
    cosine = np.clip((white.illumination.astype(float) * exact.illumination).sum(axis=2), -1, 1)
    scale = np.median(white.shading[exact.objects] / exact.gray[exact.objects])
    lit = exact.objects & (exact.gray[..., 1] > 0.1 * np.percentile(exact.gray[exact.objects, 1], 99))
    highlight = exact.objects & (exact.specular[..., 1] > 0.1 * exact.color[..., 1])
    scored = exact.objects & white.mask
    return {
        "reflectance": worst_median(np.abs(white.reflectance / exact.reflectance - 1), white.valid, exact),
        "scene_reflectance": worst_median(
            np.abs(truth.reflectance / exact.reflectance - 1), truth.reflectance_valid, exact
        ),
        "over_noise": max(over_noise),
        "over_noise_interpolated": max(over_noise_interpolated),
        "illumination_deg": worst_median(
            np.degrees(np.arccos(cosine))[..., None], white.mask[..., None], exact
        ),
        "specular_bias": float(
            np.abs(
                (white.specular - scale * exact.specular)[scored].mean(0) / white.diffuse[scored].mean(0)
            ).max()
        ),
        "lit_valid": float(white.mask[lit].mean()),
        "highlight_valid": float(white.mask[highlight].mean()),
        "objects_iou": float((truth.objects & exact.objects).sum() / (truth.objects | exact.objects).sum()),
    }


def joint_noise_ratios(folder, width=640):
    """By condition, the error of shading fitted from 5 frames over that of a 10-frame mean, on a restless rig."""
    errors = []
    for frames, joint in ((5, True), (10, False)):
        station = new_station(folder / str(frames), width, capture_frames=frames, depth_driver="none")
        set_faults(station, flicker=0.005, shutter_error=0.02)
        capture(station, "toys", ("gray", "color"))
        station.truth(joint=joint)
        truth = load_truth(station.dataset.scene("toys"))
        assert truth.record.joint == joint
        errors.append(
            {condition: _shading_error(station, truth, condition) for condition in truth.conditions}
        )
    return {condition: errors[0][condition] / errors[1][condition] for condition in errors[0]}


def _shading_error(station, truth, condition):
    """RMS on the sensor's own samples, after the one scale that shading leaves open."""
    layers, exact = truth[condition], exact_answer(station, truth.scene.name, condition)
    scored = layers.shading_valid & (samples_averaged(layers) == 1) & exact.objects[..., None]
    ours, true = layers.shading[scored].astype(float), exact.gray[scored].astype(float)
    return float(np.sqrt(np.mean((ours * true.sum() / ours.sum() - true) ** 2)))
