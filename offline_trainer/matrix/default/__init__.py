"""The default method: several predictors of log times, blended, with conformal intervals."""
