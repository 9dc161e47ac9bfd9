"""Looking back at decisions: replay, harvest, labels and calibration."""
