// The least that any tool must do: one server-side apply, or one delete, for each object over bare HTTP/2, 32 at once.
// Arguments: a JSON file with the server's details, a namespace, a JSON file of namespaced objects, and the method.
// The method FOREGROUND is a DELETE that, like a teardown, sees the Deployments and their pods gone before the rest.
import { readFileSync } from 'node:fs';
import { connect } from 'node:http2';
import { createInterface } from 'node:readline';
import { json } from 'node:stream/consumers';

const [detailsFile, namespace, objectsFile, method = 'PATCH'] = process.argv.slice(2);
const { server, token, ca } = JSON.parse(readFileSync(detailsFile, 'utf8'));
const objects = JSON.parse(readFileSync(objectsFile, 'utf8'));
const session = connect(server, { ca });

function pathOf({ apiVersion, kind, metadata }) {
  const plural = `${kind.toLowerCase().replace(/s$/, 'se').replace(/y$/, 'ie')}s`;
  return `/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}/namespaces/${namespace}/${plural}/${metadata.name}`;
}

const authorization = `Bearer ${token}`;

function send(object, method, query = 'fieldManager=floor') {
  return new Promise((resolve, reject) => {
    const head = {
      ':method': method,
      ':path': `${pathOf(object)}?${query}`,
      authorization,
      'content-type': 'application/apply-patch+yaml',
    };
    const stream = session.request(head, { endStream: method === 'DELETE' });
    stream.on('response', (headers) => headers[':status'] < 300 || reject(new Error(`status ${headers[':status']}`)));
    stream.on('end', resolve).on('error', reject).resume();
    if (method === 'PATCH') stream.end(JSON.stringify(object));
  });
}

function sendAll(queue, ...how) {
  return Promise.all(
    Array.from({ length: 32 }, async () => {
      while (queue.length > 0) await send(queue.pop(), ...how);
    }),
  );
}

function getDeployments(query, as) {
  const accept = `application/json;as=${as};g=meta.k8s.io;v=v1`;
  const path = `/apis/apps/v1/namespaces/${namespace}/deployments?${query}`;
  return session.request({ ':path': path, accept, authorization });
}

/** The server hangs up on a watch that lags, so it is opened again until all are gone. */
async function untilGone(count, version) {
  for (;;) {
    const watch = getDeployments(`watch=true&resourceVersion=${version}`, 'PartialObjectMetadata');
    for await (const line of createInterface(watch)) {
      const { type, object } = JSON.parse(line);
      if (!object?.metadata?.uid) throw new Error(line);
      version = object.metadata.resourceVersion;
      if (type === 'DELETED' && --count === 0) return watch.close();
    }
  }
}

async function deleteInForeground(deployments) {
  const { metadata } = await json(getDeployments('limit=1', 'PartialObjectMetadataList'));
  const gone = untilGone(deployments.length, metadata.resourceVersion);
  await Promise.all([sendAll(deployments, 'DELETE', 'propagationPolicy=Foreground'), gone]);
}

if (method === 'FOREGROUND') {
  const isDeployment = ({ kind }) => kind === 'Deployment';
  const others = objects.filter((object) => !isDeployment(object));
  await deleteInForeground(objects.filter(isDeployment));
  await sendAll(others, 'DELETE');
} else await sendAll(objects, method);
session.close();
