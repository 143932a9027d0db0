"""Real nginx with WebDAV on loopback, for tests and benchmarks."""

import socket
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

import urllib3

from tests.tools import need

CONFIG = """
daemon off; master_process off; pid nginx.pid;
events {}
http {
    log_format short '$request_method $uri $connection $server_port "$http_authorization"';
    access_log access.log short;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    server {
        listen 127.0.0.1:PORT;
        listen 127.0.0.1:SECURE ssl;
        ssl_certificate cert.pem; ssl_certificate_key key.pem;
        root files;
        dav_methods PUT; create_full_put_path on; client_max_body_size 64m; keepalive_requests 100000;
        location /password/ { auth_basic shaders; auth_basic_user_file users; }
        location /writers/ { limit_except GET { auth_basic shaders; auth_basic_user_file users; } }
        location /token/ { if ($http_authorization != "Bearer s3cret") { return 401; } }
        location /full/ { if ($request_method = PUT) { return 507; } }
        location /broken/ { return 500; }
        location /portal/ { return 200 "<html>Please sign in</html>"; }
        location /moved/ { return 307 https://127.0.0.1:SECURE/elsewhere$uri; }
    }
}
"""


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in sockets]
    for listener in sockets:
        listener.close()
    return ports


def wait_for_port(port, process):
    while True:
        assert process.poll() is None
        try:
            return socket.create_connection(("127.0.0.1", port)).close()
        except OSError:
            time.sleep(0.02)


def make_certificate(folder):
    """Return the paths of a self-signed certificate for 127.0.0.1, and of its key."""
    certificate, key = folder / "cert.pem", folder / "key.pem"
    words = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([need("openssl"), *words.split(), *names], check=True, capture_output=True)
    return certificate, key


class Request(NamedTuple):
    method: str
    path: str
    connection: str
    port: str
    authorization: str


class Nginx:
    def __init__(self, folder):
        self.folder, self.files = Path(folder), Path(folder) / "files"
        self.files.mkdir(parents=True)
        self.port, self.secure_port = free_ports(2)
        self.url = f"http://127.0.0.1:{self.port}"
        self.certificate = make_certificate(self.folder)[0]
        (self.folder / "users").write_text("ci:{PLAIN}p@ss/s3cret\n")
        config = CONFIG.replace("PORT", str(self.port)).replace("SECURE", str(self.secure_port))
        (self.folder / "nginx.conf").write_text(config)
        self._process = subprocess.Popen([need("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "error.log"])
        wait_for_port(self.port, self._process)

    def requests(self):
        """Return the requests since the last call."""
        urllib3.request("GET", f"{self.url}/mark")  # by its answer, all earlier ones are in the log
        log = self.folder / "access.log"
        requests = [Request(*line.split(" ", 4)) for line in log.read_text().splitlines()]
        log.write_text("")
        return [request for request in requests if request.path != "/mark"]

    def close(self):
        self._process.kill()
        self._process.wait()
