import { chartUnless, makes, needs } from '../example.ts';

const secret = (spec: string) => `VaultStaticSecret.secrets.hashicorp.com login spec: {${spec}}`;

export default [
  chartUnless('vault-secrets-operator', 'skip', 'VaultAuth.secrets.hashicorp.com', 'kind'),
  makes(secret('destination: {name: db, create: true}'), 'Secret/db', 'owned'),
  makes(secret('destination: {name: db}'), 'Secret/db', 'not made'),
  needs(secret('vaultAuthRef: team'), ['VaultAuth.secrets.hashicorp.com team'], 'ready: VaultAuth team exists'),
];
