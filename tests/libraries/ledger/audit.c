/* Nothing calls this file. */
int ledger_audit(int debit, int credit) {
    if (debit > credit)
        return 1;
    return debit < credit ? -1 : 0;
}
