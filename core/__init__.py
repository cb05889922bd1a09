"""What every layer shares: records, errors, telemetry, text and languages."""
