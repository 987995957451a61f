class Effects:
    n_rounds: int
    slice_share: float
