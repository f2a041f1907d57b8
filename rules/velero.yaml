rules:
  # vmware-tanzu/helm-charts charts/velero/crds
  - name: velero-chart
    match:
      kind: [HelmRelease, Application]
      installs: velero
      where: >-
        self.spec.?install.?crds.orValue('') != 'Skip' &&
        !self.spec.?sources.orValue([self.spec.?source.orValue({})]).exists(s, s.?helm.?skipCrds.orValue(false))
    provides: { groups: [velero.io], owned: true }
    because: The velero chart installs this kind.

  # vmware-tanzu/velero pkg/persistence/object_store.go
  - name: velero-location-credentials
    match: { group: velero.io, kind: BackupStorageLocation }
    to: ready
    needs: { group: '', kind: Secret, nameFrom: self.spec.credential.name, state: exists }
    because: Velero reaches the storage with the credentials in that Secret.

  # vmware-tanzu/velero pkg/apis/velero/v1/backupstoragelocation_types.go
  - name: velero-location-status
    match: { group: velero.io, kind: BackupStorageLocation }
    readyWhen: self.status.phase == 'Available'

  # vmware-tanzu/velero pkg/apis/velero/v1/schedule_types.go
  - name: velero-schedule-status
    match: { group: velero.io, kind: Schedule }
    readyWhen: self.spec.?paused.orValue(false) || self.status.phase == 'Enabled'
    failedWhen: self.status.phase == 'FailedValidation'

  # vmware-tanzu/velero pkg/apis/velero/v1/backup_types.go, restore_types.go
  - name: velero-run-status
    match: { group: velero.io, kind: [Backup, Restore] }
    readyWhen: self.status.phase == 'Completed'
    failedWhen: self.status.phase in ['Failed', 'PartiallyFailed', 'FailedValidation']

  # vmware-tanzu/velero pkg/controller/restore_controller.go
  - name: velero-restore-finalizer
    match: { group: velero.io, kind: Restore }
    finalizer: restores.velero.io/external-resources-finalizer

  # vmware-tanzu/velero pkg/controller: none is added to these kinds.
  - name: velero-no-finalizer
    match: { group: velero.io, kind: [Backup, Schedule, BackupStorageLocation, VolumeSnapshotLocation] }
    finalizer: false
