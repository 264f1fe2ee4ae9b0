TUNING: object
