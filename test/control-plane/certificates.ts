import { isIP } from 'node:net';
import { generate } from 'selfsigned';

interface Certificate {
  /** PEM. It is self-signed, so it is also its own authority. */
  cert: string;
  key: string;
  /** `cert` in base64, as webhooks, APIServices and kubeconfigs want it. */
  caBundle: string;
}

/** A certificate for DNS names or IP addresses. It also works as a client's, with the first name as the user. */
export async function servingCertificate(...names: [string, ...string[]]): Promise<Certificate> {
  const altNames = names.map((name) =>
    isIP(name) ? { type: 7 as const, ip: name } : { type: 2 as const, value: name },
  );
  const pems = await generate([{ name: 'commonName', value: names[0] }], {
    keyType: 'ec',
    algorithm: 'sha256',
    extensions: [
      { name: 'basicConstraints', cA: true },
      { name: 'keyUsage', digitalSignature: true, keyCertSign: true },
      { name: 'extKeyUsage', serverAuth: true, clientAuth: true },
      { name: 'subjectAltName', altNames },
    ],
  });
  return { cert: pems.cert, key: pems.private, caBundle: Buffer.from(pems.cert).toString('base64') };
}
