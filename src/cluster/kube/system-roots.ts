import { readdirSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import tls from 'node:tls';
import { attempt } from '../../model/problem.ts';

/** Where Go looks, and so kubectl. The first bundle that exists counts, and every folder does. */
const BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/pki/tls/cacert.pem',
  '/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem',
  '/etc/ssl/cert.pem',
];
const FOLDERS = ['/etc/ssl/certs', '/etc/pki/tls/certs'];
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** The authorities that this machine trusts, as PEM. By default Node.js trusts only the list that it was built with. */
export function systemRoots(): string[] {
  const { SSL_CERT_FILE: bundle, SSL_CERT_DIR: folders, NODE_EXTRA_CA_CERTS: extra } = process.env;
  const filesIn = (folder: string): string[] => attempt(() => readdirSync(folder))?.map((n) => join(folder, n)) ?? [];
  const found = [
    ...((bundle ? [bundle] : BUNDLES).map(certificatesIn).find((each) => each.length > 0) ?? []),
    ...(folders ? folders.split(delimiter) : FOLDERS).flatMap(filesIn).flatMap(certificatesIn),
    ...(process.platform === 'linux' ? [] : keychainRoots()),
  ];
  const roots = found.length > 0 || bundle || folders ? found : tls.rootCertificates;
  return [...new Set([...roots, ...(extra ? certificatesIn(extra) : [])])];
}

function certificatesIn(file: string): string[] {
  return attempt(() => readFileSync(file, 'utf8'))?.match(CERTIFICATE) ?? [];
}

/** Node.js reads the stores of macOS and Windows from 22.15, without the public authorities that the system ships. */
function keychainRoots(): string[] {
  const { getCACertificates } = tls as { getCACertificates?: (store: 'system') => string[] };
  return [...tls.rootCertificates, ...(getCACertificates?.('system') ?? [])];
}
