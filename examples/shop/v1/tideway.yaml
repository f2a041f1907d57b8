rules:
  - name: database-makes-its-credentials
    match: { group: db.example.com, kind: Database }
    provides: { kind: Secret, nameFrom: self.spec.credentialsSecret, owned: true }
    finalizer: db.example.com/final-backup
    because: The operator writes this Secret once the database is up.
