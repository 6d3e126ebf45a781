"""Fills moto's EC2 and CloudWatch."""

from collections import defaultdict
from datetime import UTC, datetime

import boto3

REGION = "us-east-1"
ACCOUNT = "123456789012"


def client(service, region=REGION, **credentials):
    return boto3.client(service, region, **credentials)


def launch(instance_type, ec2=None, tags=None, **options):
    if tags:
        pairs = [{"Key": key, "Value": value} for key, value in tags.items()]
        options["TagSpecifications"] = [{"ResourceType": "instance", "Tags": pairs}]
    launched = (ec2 or client("ec2")).run_instances(
        ImageId="ami-12345678", InstanceType=instance_type, MinCount=1, MaxCount=1, **options
    )
    return launched["Instances"][0]


def publish(namespace, points, cloudwatch=None):
    """From (name, dimensions, seconds, value)."""
    data = [
        {
            "MetricName": name,
            "Dimensions": [{"Name": key, "Value": str(own)} for key, own in dimensions.items()],
            "Timestamp": datetime.fromtimestamp(seconds, UTC),
            "Value": value,
        }
        for name, dimensions, seconds, value in points
    ]
    cloudwatch = cloudwatch or client("cloudwatch")
    for first in range(0, len(data), 1000):
        cloudwatch.put_metric_data(Namespace=namespace, MetricData=data[first : first + 1000])


def minute_means(points):
    """What the CloudWatch agent would publish of faster samples."""
    minutes = defaultdict(list)
    for name, dimensions, seconds, value in points:
        minutes[name, tuple(dimensions.items()), seconds // 60 * 60].append(value)
    return [(n, dict(d), at, sum(own) / len(own)) for (n, d, at), own in minutes.items()]
