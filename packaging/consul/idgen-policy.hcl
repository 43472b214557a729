# All the rights that idgen needs in Consul:
#
#   consul acl policy create -name idgen -rules @idgen-policy.hcl
#   consul acl token create -description idgen -policy-name idgen

# Its records. If you set consul-prefix, put that here, with the closing slash.
key_prefix "idgen/" {
  policy = "write"
}

# A session belongs to the node of the agent that made it. You may narrow this
# to a prefix that the names of all those nodes share.
session_prefix "" {
  policy = "write"
}
