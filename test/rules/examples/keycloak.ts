import { brings, conditions, finalizer, makes, needs, reports, subscription } from '../example.ts';

export default [
  brings(subscription('keycloak-operator'), 'Keycloak.k8s.keycloak.org', 'kind'),
  finalizer('KeycloakRealm.keycloak.org staff', 'realm.cleanup'),
  finalizer('KeycloakClient.keycloak.org shop', 'client.cleanup'),
  finalizer('KeycloakUser.keycloak.org ada', 'user.cleanup'),
  needs(
    'KeycloakRealm.keycloak.org staff spec: {instanceSelector: {matchLabels: {app: sso}}}',
    ['Keycloak.keycloak.org sso metadata: {labels: {app: sso}};', 'Keycloak.keycloak.org other'],
    'ready: Keycloak sso ready',
  ),
  makes('Keycloak.keycloak.org sso spec: {}', 'Secret/credential-sso', 'left behind'),
  reports('KeycloakRealm.keycloak.org staff', 'ready: true'),
  reports('KeycloakUser.keycloak.org ada', 'phase: reconciled'),
  makes('Keycloak.k8s.keycloak.org sso spec: {}', 'Secret/sso-initial-admin', 'owned'),
  makes(
    'Keycloak.k8s.keycloak.org sso spec: {bootstrapAdmin: {user: {secret: mine}}}',
    'Secret/sso-initial-admin',
    'not made',
  ),
  needs(
    'KeycloakRealmImport.k8s.keycloak.org staff spec: {keycloakCRName: sso}',
    ['Keycloak.k8s.keycloak.org sso'],
    'ready: Keycloak sso ready',
  ),
  reports('KeycloakRealmImport.k8s.keycloak.org staff', conditions({ Done: true })),
  finalizer('Keycloak.k8s.keycloak.org sso', false),
];
