CREATE TABLE assay_version (
    version_num VARCHAR(32) NOT NULL,
    CONSTRAINT assay_version_pkc PRIMARY KEY (version_num)
);
CREATE TABLE assay_log (verifier_key TEXT NOT NULL);
CREATE TABLE assay_entries (
    entry {index} NOT NULL PRIMARY KEY,
    kind TEXT NOT NULL,
    time TEXT NOT NULL,
    parent {index},
    erased_by {index},
    hashes {bytes} NOT NULL,
    leaf {bytes} NOT NULL,
    salt {bytes},
    content {bytes}
);
CREATE INDEX assay_entries_by_kind ON assay_entries (kind, entry);
CREATE INDEX assay_entries_by_time ON assay_entries (time);
CREATE INDEX assay_entries_by_parent ON assay_entries (parent) WHERE parent IS NOT NULL;
CREATE TABLE assay_parts (digest {bytes} NOT NULL PRIMARY KEY, body {bytes} NOT NULL);
CREATE TABLE assay_terms (entry {index} NOT NULL, term {bytes} NOT NULL, PRIMARY KEY (entry, term)) {clustered};
CREATE INDEX assay_terms_by_term ON assay_terms (term, entry);
CREATE TABLE assay_checkpoints (size {index} NOT NULL PRIMARY KEY, note {bytes} NOT NULL);
INSERT INTO assay_version VALUES ('1')
