rules:
  # keycloak/keycloak operator/src/main/java/org/keycloak/operator/controllers/KeycloakSharedCsvMetadata.java
  - name: keycloak-package
    match: { kind: Subscription, installs: keycloak-operator }
    provides: { groups: [k8s.keycloak.org] }
    because: The Keycloak package installs this kind.

  # keycloak/keycloak-operator pkg/controller/keycloakrealm/keycloakrealm_controller.go
  - name: keycloak-legacy-realm-finalizer
    match: { group: keycloak.org, kind: KeycloakRealm }
    finalizer: realm.cleanup

  # keycloak/keycloak-operator pkg/controller/keycloakclient/keycloakclient_controller.go
  - name: keycloak-legacy-client-finalizer
    match: { group: keycloak.org, kind: KeycloakClient }
    finalizer: client.cleanup

  # keycloak/keycloak-operator pkg/controller/keycloakuser/keycloakuser_controller.go
  - name: keycloak-legacy-user-finalizer
    match: { group: keycloak.org, kind: KeycloakUser }
    finalizer: user.cleanup

  # keycloak/keycloak-operator pkg/controller/keycloakrealm/keycloakrealm_controller.go
  - name: keycloak-legacy-realm-instance
    match: { group: keycloak.org, kind: KeycloakRealm, where: '!self.spec.?unmanaged.orValue(false)' }
    to: ready
    needs:
      group: keycloak.org
      kind: Keycloak
      where: >-
        self.spec.instanceSelector.matchLabels.all(key,
        other.metadata.labels[key] == self.spec.instanceSelector.matchLabels[key])
      count: 1
    because: A realm is created in the running Keycloak that it selects.

  # keycloak/keycloak-operator pkg/model/keycloak_admin_secret.go
  - name: keycloak-legacy-admin-secret
    match: { group: keycloak.org, kind: Keycloak, where: '!self.spec.?unmanaged.orValue(false)' }
    provides: { kind: Secret, nameFrom: "'credential-' + self.metadata.name" }
    because: The operator writes the admin credentials to that Secret.

  # keycloak/keycloak-operator pkg/apis/keycloak/v1alpha1
  - name: keycloak-legacy-status
    match: { group: keycloak.org, kind: [Keycloak, KeycloakRealm, KeycloakClient] }
    readyWhen: self.status.ready

  # keycloak/keycloak-operator pkg/controller/keycloakuser/keycloakuser_controller.go
  - name: keycloak-legacy-user-status
    match: { group: keycloak.org, kind: KeycloakUser }
    readyWhen: self.status.phase == 'reconciled'

  # keycloak/keycloak operator/src/main/java/org/keycloak/operator/controllers/KeycloakAdminSecretDependentResource.java
  - name: keycloak-admin-secret
    match: { group: k8s.keycloak.org, kind: Keycloak, where: '!self.spec.?bootstrapAdmin.?user.?secret.hasValue()' }
    provides: { kind: Secret, nameFrom: "self.metadata.name + '-initial-admin'", owned: true }
    because: The operator writes the first admin credentials to that Secret.

  # keycloak/keycloak operator/src/main/java/org/keycloak/operator/controllers/KeycloakRealmImportController.java
  - name: keycloak-import-instance
    match: { group: k8s.keycloak.org, kind: KeycloakRealmImport }
    to: ready
    needs: { group: k8s.keycloak.org, kind: Keycloak, nameFrom: self.spec.keycloakCRName }
    because: A realm is imported only once its Keycloak is running.

  # keycloak/keycloak operator/src/main/java/org/keycloak/operator/controllers/KeycloakRealmImportController.java
  - name: keycloak-import-status
    match: { group: k8s.keycloak.org, kind: KeycloakRealmImport }
    readyWhen: self.status.conditions.exists(c, c.type == 'Done' && c.status == 'True')

  # keycloak/keycloak operator/src/main/java/org/keycloak/operator/controllers/KeycloakController.java: no Cleaner, nor for imports.
  - name: keycloak-no-finalizer
    match: { group: k8s.keycloak.org, kind: [Keycloak, KeycloakRealmImport] }
    finalizer: false
