// Tridiagonal systems of order m that lie one after another.

// Makes random diagonals dominant, and clears the two corners outside each matrix, as the vendor asks.
LOOP make_dominant(Long n, Long m, Value* dl, Value* d, Value* du) {
    EACH(i, n) {
        Wide middle = d[i];
        d[i] = Wide{middle.re + (middle.re < 0 ? -3 : 3), middle.im};
        if (i % m == 0) dl[i] = Wide{0, 0};
        if (i % m == m - 1) du[i] = Wide{0, 0};
    }
}

LOOP check_tridiagonal(Long n, Long* wrong, Long m, const Value* dl, const Value* d, const Value* du, const Value* x,
                       const Value* b) {
    EACH(i, n) {
        Sum sum;
        if (i % m > 0) sum.add(dl[i], x[i - 1]);
        sum.add(d[i], x[i]);
        if (i % m < m - 1) sum.add(du[i], x[i + 1]);
        sum.scale += 1;  // elimination is stable in norm, not row by row, and b is of this size
        if (!sum.matches(b[i])) *wrong = i;
    }
}
