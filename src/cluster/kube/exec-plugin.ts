import { execFile } from 'node:child_process';
import { basename } from 'node:path';
import { promisify } from 'node:util';
import { listAt, recordAt, textAt, toJsonText, valueAt, type JsonObject } from '../../model/json.ts';
import { codeOf, type KubeconfigEntry } from './kubeconfig.ts';
import { jsonIn } from './status.ts';

export interface ClientCertificate {
  readonly cert?: string;
  readonly key?: string;
}

export interface IssuedCredential extends ClientCertificate {
  readonly authorization?: string;
  readonly expires: number;
}

export async function runExecPlugin(
  user: KubeconfigEntry,
  cluster: KubeconfigEntry,
  signal: AbortSignal,
): Promise<IssuedCredential> {
  const command = user.text('exec', 'command');
  if (!command) throw user.problem('exec.command is missing');
  const env: NodeJS.ProcessEnv = { ...process.env };
  for (const each of listAt(user.fields, 'exec', 'env')) env[textAt(each, 'name') ?? ''] = textAt(each, 'value');
  env.KUBERNETES_EXEC_INFO = execInfo(user, cluster);
  const program = basename(command) === command ? command : user.locate(command);
  const args = listAt(user.fields, 'exec', 'args').map(String);
  const running = promisify(execFile)(program, args, { env, signal });
  running.child.stdin?.end();
  // Plugins print login links and their reasons for failing here.
  running.child.stderr?.on('data', (text: string) => process.stderr.write(text));
  const { stdout } = await running.catch((error: unknown) => {
    // The error quotes the plugin's output, so it is not passed on.
    const hint = user.text('exec', 'installHint');
    const fault = codeOf(error) === 'ENOENT' ? `was not found${hint ? `. ${hint}` : ''}` : 'failed';
    throw user.problem(`the credential plugin ${command} ${fault}`);
  });
  const status = recordAt(jsonIn(stdout), 'status');
  const token = textAt(status, 'token');
  const cert = textAt(status, 'clientCertificateData');
  if (!token && !cert) throw user.problem(`the credential plugin ${command} printed no ExecCredential`);
  return {
    authorization: token && `Bearer ${token}`,
    ...(cert && { cert, key: textAt(status, 'clientKeyData') }),
    expires: Date.parse(textAt(status, 'expirationTimestamp') ?? '') || Infinity,
  };
}

function execInfo(user: KubeconfigEntry, cluster: KubeconfigEntry): string {
  const spec: JsonObject = { interactive: false };
  if (valueAt(user.fields, 'exec', 'provideClusterInfo') === true) {
    const ca = cluster.content('certificate-authority');
    const extension = listAt(cluster.fields, 'extensions').find(
      (each) => textAt(each, 'name') === 'client.authentication.k8s.io/exec',
    );
    spec.cluster = {
      server: cluster.text('server'),
      'tls-server-name': cluster.text('tls-server-name'),
      'insecure-skip-tls-verify': cluster.fields['insecure-skip-tls-verify'],
      'certificate-authority-data': ca && Buffer.from(ca).toString('base64'),
      'proxy-url': cluster.text('proxy-url'),
      config: valueAt(extension, 'extension'),
    };
  }
  return toJsonText({ apiVersion: user.text('exec', 'apiVersion'), kind: 'ExecCredential', spec });
}
