// The textbook loops for ILU0 and IC0, on sorted rows with a full diagonal. Value, CONJ and REAL are defined ahead.
// `diagonal` gives each row's diagonal entry. `slots` holds -1 for every column, before and after.

void ilu0(int rows, Value* a, const int* ptr, const int* ind, const int* diagonal, int* slots) {
    for (int i = 0; i < rows; ++i) {
        for (int k = ptr[i]; k < ptr[i + 1]; ++k) slots[ind[k]] = k;
        for (int k = ptr[i]; k < diagonal[i]; ++k) {
            int j = ind[k];
            Value multiplier = a[k] /= a[diagonal[j]];
            for (int u = diagonal[j] + 1; u < ptr[j + 1]; ++u) {
                if (slots[ind[u]] >= 0) a[slots[ind[u]]] -= multiplier * a[u];
            }
        }
        for (int k = ptr[i]; k < ptr[i + 1]; ++k) slots[ind[k]] = -1;
    }
}

void ic0(int rows, Value* a, const int* ptr, const int* ind, const int* diagonal, int* slots) {
    for (int i = 0; i < rows; ++i) {
        Value pivot = a[diagonal[i]];
        for (int k = ptr[i]; k < diagonal[i]; ++k) {
            int j = ind[k];
            Value entry = a[k];
            for (int u = ptr[j]; u < diagonal[j]; ++u) {
                if (slots[ind[u]] >= 0) entry -= a[slots[ind[u]]] * CONJ(a[u]);
            }
            a[k] = entry /= REAL(a[diagonal[j]]);
            pivot -= entry * CONJ(entry);
            slots[j] = k;
        }
        a[diagonal[i]] = sqrt(REAL(pivot));
        for (int k = ptr[i]; k < diagonal[i]; ++k) slots[ind[k]] = -1;
    }
}
