static const float kVignetteStrength = 0.5;
