#include "autotuner/settings.h"

const sq_forecast_settings sq_with_model = {
    .slope = 0.46f,
    .jump = 0.1f,
    .label_jump = 0.33f,
    .product_slope = 0.14f,
    .broad_share = 1,
    .broad_reach = 1,
    .case_reach = 18,
    .shared = {0.022f, 0.034f, 0.0026f},
    .own = {0.002f, 0.0014f, 0.0011f},
    .run_variance = 0.009f,
    .failed_cost = 0.36f,
    .exploration = 0.55f,
    .early_exploration = 0,
    .trial_cost_weight = 0.013f,
    .first_caution = 0.19f,
};

const sq_forecast_settings sq_with_no_model = {
    .slope = 2.1f,
    .jump = 0.05f,
    .label_jump = 0.2f,
    .product_slope = 0.1f,
    .broad_share = 0.25f,
    .broad_reach = 16,
    .case_reach = 12,
    .shared = {0.013f, 0.034f, 0.005f},
    .own = {0.003f, 0.001f, 0.002f},
    .run_variance = 0.003f,
    .failed_cost = 0.7f,
    .exploration = 0.1f,
    .early_exploration = 4,
    .trial_cost_weight = 0.03f,
    .first_caution = 0.4f,
};
