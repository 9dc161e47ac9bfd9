import base64

from hypothesis import given
from hypothesis import strategies as st

from assay.ledger import merkle
from tests.ledger.support import naive_consistency, naive_inclusion, naive_root

ENTRIES = st.integers(1, 70).flatmap(lambda n: st.lists(st.binary(max_size=4), min_size=n, max_size=n))


def _hashes(row, *names):
    return [base64.b64decode(row[name]) for name in names], [base64.b64decode(item) for item in row["proof"] or []]


def test_inclusion_vectors(shared_rows):
    rows = shared_rows("vectors/merkle/inclusion.jsonl")
    assert len(rows) == 98
    for row in rows:
        (leaf, root), proof = _hashes(row, "leafHash", "root")
        assert merkle.is_included(row["leafIdx"], row["treeSize"], leaf, proof, root) != row["wantErr"], row["source"]


def test_consistency_vectors(shared_rows):
    rows = shared_rows("vectors/merkle/consistency.jsonl")
    assert len(rows) == 98
    for row in rows:
        roots, proof = _hashes(row, "root1", "root2")
        assert merkle.is_consistent(row["size1"], row["size2"], *roots, proof) != row["wantErr"], row["source"]


def test_the_empty_tree_and_the_empty_leaf():
    assert merkle.Frontier().root().hex() == "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
    assert merkle.leaf_hash(b"").hex() == "6e340b9cffb37a989ca544e6bb780a2c78901d3fb33738768511a30617afa01d"


def _grow(entries):
    frontier, hashes = merkle.Frontier(), {}
    for index, entry in enumerate(entries):
        hashes |= {merkle.Node(index, level): value for level, value in enumerate(frontier.add(entry))}
    return frontier.root(), hashes


def _spoilt(proof):
    yield [*proof, bytes(32)]
    for place, value in enumerate(proof):
        yield [*proof[:place], *proof[place + 1 :]]
        yield [*proof[:place], bytes([value[0] ^ 1]) + value[1:], *proof[place + 1 :]]


@given(ENTRIES, st.data())
def test_a_tree_resumed_from_stored_hashes_has_the_naive_root(entries, data):
    size = data.draw(st.integers(0, len(entries)))
    root, hashes = _grow(entries[:size])
    assert root == naive_root(entries[:size])
    frontier = merkle.Frontier(size, [hashes[node] for node in merkle.cover(range(size))])
    for entry in entries[size:]:
        frontier.add(entry)
    assert frontier.root() == naive_root(entries)


@given(ENTRIES, st.data())
def test_inclusion_proofs_are_the_naive_ones_and_no_others_hold(entries, data):
    size, index = len(entries), data.draw(st.integers(0, len(entries) - 1))
    root, hashes = _grow(entries)
    proof, leaf = merkle.roots(merkle.inclusion_path(index, size), hashes), merkle.leaf_hash(entries[index])
    assert proof == naive_inclusion(index, entries)
    assert merkle.is_included(index, size, leaf, proof, root)
    assert not merkle.is_included(index, size, merkle.leaf_hash(b"another"), proof, root)
    assert not any(merkle.is_included(index, size, leaf, bad, root) for bad in _spoilt(proof))


@given(ENTRIES, st.data())
def test_consistency_proofs_are_the_naive_ones_and_no_others_hold(entries, data):
    size, old = len(entries), data.draw(st.integers(1, len(entries)))
    root, hashes = _grow(entries)
    proof, old_root = merkle.roots(merkle.consistency_path(old, size), hashes), naive_root(entries[:old])
    assert proof == naive_consistency(old, entries)
    assert merkle.is_consistent(old, size, old_root, root, proof)
    assert not merkle.is_consistent(old, size, naive_root([b"another", *entries[1:old]]), root, proof)
    assert not any(merkle.is_consistent(old, size, old_root, root, bad) for bad in _spoilt(proof))


def test_a_proof_reads_a_logarithmic_number_of_nodes():
    size = 2**40 - 1
    assert sum(len(merkle.cover(leaves)) for leaves in merkle.inclusion_path(12345, size)) <= 2 * 40
