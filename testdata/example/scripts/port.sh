# Fails unless the spec names the port that deploy.yaml sets.
port=$(sed -n 's/^ *port: *//p' deploy.yaml)
if ! sed -n '/^## Network/,/^## /p' SPEC.md | grep -qw "port $port"; then
	line=$(grep -n 'port:' deploy.yaml | cut -d: -f1)
	echo "deploy.yaml:$line: the spec does not name port $port"
	exit 1
fi
